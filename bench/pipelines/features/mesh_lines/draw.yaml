groups: [5, 1, 1]
colours: [rgba32_float]
