"""The story rule: passage keys find a few candidates, and a reading of both texts decides."""
