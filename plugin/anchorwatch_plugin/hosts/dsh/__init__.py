"""DeepSeek Harness: a JavaScript bridge inside the host, and the methods that it calls on the server."""
