"""All that the app may use of the core, beside `model`. Internal; one module a subject, so commands start fast."""
