"""The perceptive high-level policy of a wheeled biped: its inputs, runtime and trials. See docs/navigation.md."""
