from vt_bridge_ros.core.profile import Profile


def changed(profile, **changes):
    """A validated copy. A dict changes those keys of a section."""
    settings = profile.model_dump()
    for key, value in changes.items():
        settings[key] = settings[key] | value if isinstance(value, dict) else value
    return Profile.model_validate(settings)
