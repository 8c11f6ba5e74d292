#!/bin/sh
# The image's entry point, which takes TensorFlow Serving's variables. A later flag overrides an earlier one.
exec tensorflow_model_server --port=8500 --rest_api_port=8501 \
  --model_name="$MODEL_NAME" --model_base_path="$MODEL_BASE_PATH/$MODEL_NAME" --model_root="$MODEL_BASE_PATH" "$@"
