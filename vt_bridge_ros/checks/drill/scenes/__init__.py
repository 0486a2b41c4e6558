"""Scenes in which a careless stop does harm. Each file is a task, as a user would write one."""
