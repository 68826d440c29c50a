"""They carry events and responses. They know no host and decide nothing."""
