"""`init`: propose a robot description from recordings, with the reasons as comments."""
