/* Prints what a model's pipeline makes of a picture: classify examples/digits examples/digits/seven.png */
#include <inferry/inferry.h>
#include <stdio.h>

static char picture[16 << 20];

int main(int argc, char** argv) {
  FILE* file = argc == 3 ? fopen(argv[2], "rb") : NULL;
  if (file == NULL) {
    fprintf(stderr, "usage: %s MODEL PICTURE\n", argv[0]);
    return 1;
  }
  const inferry_bytes item = {picture, fread(picture, 1, sizeof picture, file)};
  fclose(file);

  inferry_model* model = NULL;
  inferry_request* request = NULL;
  const char* answer = NULL;
  const int failed = inferry_load(argv[1], NULL, &model) || inferry_request_create(model, NULL, &request) ||
                     inferry_answer(request, item, &answer);
  fprintf(failed ? stderr : stdout, "%s\n", failed ? inferry_error_message() : answer);
  inferry_request_free(request);
  inferry_model_free(model);
  return failed;
}
