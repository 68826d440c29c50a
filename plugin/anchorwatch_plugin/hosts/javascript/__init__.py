"""What the hosts with a JavaScript plugin share. The `.mjs` files here are installed beside a host's own."""
