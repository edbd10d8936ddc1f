"""Reading the files that declare servers. The `holon` command and a call read them alike."""
