"""Tables as binned columns, and the kernels that search them."""
