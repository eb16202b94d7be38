"""What people decided about rows: kept on disk, found again by content, and asked for."""
