"""Executing a backbone's action chunks, with a corrector's offsets added."""
