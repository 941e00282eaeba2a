payload: {mass: 2 kg, at: [3 cm, 0, 8 cm]}
