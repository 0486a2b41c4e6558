"""Access to the computer: installed files, profiles on disk, processes, scheduling and DDS domains."""
