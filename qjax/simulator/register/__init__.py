"""The whole register: blocks, diagonal layers, the adjoint gradient and sampling."""
