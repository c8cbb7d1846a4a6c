"""From a folder or a zip of submissions to marks and feedback."""
