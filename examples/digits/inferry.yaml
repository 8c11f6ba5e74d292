# The size (16 by 16), the one channel and the layout come from the model.
inputs:
  picture:
    image: {resize: pillow-bilinear, scale: 1/255, mean: 0.5, std: 0.5}
outputs:
  digit:
    classify:
      labels: [zero, one, two, three, four, five, six, seven, eight, nine]
      softmax: true
      top: 3
