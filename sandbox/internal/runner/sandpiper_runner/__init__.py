"""Process 1 of the sandbox: it runs each call in a process of its own and reports to the host."""
