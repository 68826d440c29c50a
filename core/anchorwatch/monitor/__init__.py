"""Which session needs the operator, and the alerts that say so."""
