"""What people read, each thing composed once as a page. `cli`, `console` and `reports` have the printers."""
