"""The database: everything that the service keeps."""
