topology: triangles
count: 12
depth: true
