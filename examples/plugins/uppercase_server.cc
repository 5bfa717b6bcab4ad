// usage: uppercase_server [ADDRESS]

#include <freshet/serve.h>

#include "uppercase.h"

int main(int argc, char** argv) {
  return freshet::sdk::Serve(
      {.name = "uppercase", .address = argc > 1 ? argv[1] : "127.0.0.1:50052"},
      examples::Uppercase);
}
