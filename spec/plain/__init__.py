"""A plain decoder for `.nrf` files, with one module for each page of the specification."""
