"""A sense of touch for unmodified vision-language-action policies."""
