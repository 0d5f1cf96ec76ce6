"""Speed and accuracy, each as a ratio to a peer in one run. See docs/performance.md."""
