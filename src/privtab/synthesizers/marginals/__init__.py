"""MST and AIM. They need the `marginals` extra."""
