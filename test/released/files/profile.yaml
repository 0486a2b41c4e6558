extends: fr3_demo
sim: {image_rate: 5, patience: 60}
