#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Shown when a check fails. */
static _Thread_local char why[1024];

#define SAME(expected, expression)                                                                           \
  do {                                                                                                       \
    const long seen = (expression);                                                                          \
    if (seen == (long)(expected)) break;                                                                     \
    fprintf(stderr, "FAIL: line %d: %s is %ld, not %s (%s)\n", __LINE__, #expression, seen, #expected, why); \
    exit(1);                                                                                                 \
  } while (0)

#define OK(call) SAME(0, call)

/* The start of a file; empty if there is none. */
static const char* text_of(const char* path) {
  static char text[256];
  FILE* file = fopen(path, "r");
  text[file != NULL ? fread(text, 1, sizeof text - 1, file) : 0] = '\0';
  if (file != NULL) fclose(file);
  snprintf(why, sizeof why, "%s holds \"%s\"", path, text);
  return text;
}

#define HOLDS(path, expected) OK(strcmp(text_of(path), expected))
