"""What es-simhash does with a store, one job a module. `Index` is their public face."""
