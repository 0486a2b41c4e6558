"""What the computer provides: installed files, profiles on disk, processes and DDS domains."""
