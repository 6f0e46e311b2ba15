groups: [2, 1, 1]
layers: 3
viewports: 2
colours: [rgba32_float]
