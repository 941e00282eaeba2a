tyre: {radius: 9 cm}
