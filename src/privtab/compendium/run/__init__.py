"""Execute notebooks: one, many side by side, or one over a grid."""
