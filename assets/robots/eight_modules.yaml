# A transformable-wheel robot whose module count and axle spacing presets=modular does not train on.
modules: 8
axle_spacing: 11.5 cm
