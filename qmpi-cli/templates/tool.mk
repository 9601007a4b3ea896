CFLAGS ?= -O2 -g -Wall -Wextra

lib@NAME@.so: @NAME@.c
	$(CC) $(CFLAGS) -shared -fPIC "$$(qmpi config --cflags)" $< -o $@
