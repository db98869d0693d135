"""From files and folders to pixels on a known scale: reading → thumbnails → batches."""
