# What service.py does, without Python.
inputs:
  data:
    image: {size: [48, 48], resize: opencv-cubic, mean: [123, 117, 104]}
outputs:
  detection_output:
    detect: {layout: ssd, labels: synset.txt, threshold: 0.5}
