groups: [1, 4, 1]
colours: [rgba32_float]
