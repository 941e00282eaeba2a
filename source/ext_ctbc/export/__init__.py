"""Bundle export for wheeled bipeds."""
