// Calls to other modules, for each linker's layout of stubs.
int puts(const char *);
void abort(void);

int greet(const char *name) {
  char copy[32];
  for (int i = 0; (copy[i] = name[i]); i++)
    if (i == 31) abort();
  return puts(copy);
}

int main(int argc, char **argv) { return greet(argv[argc - 1]); }
