tyre: {radius: 18 cm}
