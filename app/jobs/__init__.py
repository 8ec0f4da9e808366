"""Training jobs: what is asked, how it is checked, and how its work is queued and recorded."""
