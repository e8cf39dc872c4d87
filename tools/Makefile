# SPDX-License-Identifier: GPL-2.0

O		?= $(abspath ../build/tools)
PREFIX		?= /usr/local
PKG_CONFIG	?= pkg-config
CFLAGS		?= -O2 -g
ifdef CROSS_COMPILE
CC		:= $(CROSS_COMPILE)gcc
endif

folders		:= $(filter-out http,$(shell cat LAYERS))
# SQLite has the most symbols to resolve, so putting it first shortens start-up.
packages	:= sqlite3 ncursesw mount json-c
cflags		:= -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Wall -Wextra \
		   -Wmissing-prototypes -Wstrict-prototypes -Wshadow -iquote . -iquote $(O) \
		   -Wno-unused-parameter -Wno-missing-field-initializers \
		   $(filter-out -D_XOPEN_SOURCE%,$(shell $(PKG_CONFIG) --cflags $(packages) libmicrohttpd))
libs		:= -pthread -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(packages))
objects		:= $(patsubst %.c,$(O)/%.o,$(wildcard *.c $(addsuffix /*.c,$(folders))))

programs	:= pagecachetop pagecachetop-http

all: $(addprefix $(O)/,$(programs))

$(O)/pagecachetop: $(objects)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(libs)

$(O)/pagecachetop-http: $(O)/http/main.o $(filter $(O)/lib/%,$(objects))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs libmicrohttpd)

# Prints Documentation/reference/columns.rst.
$(O)/columns-rst: $(O)/packaging/columns-rst.o $(filter-out $(O)/main.o,$(objects))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(libs)

$(O)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(cflags) $(CPPFLAGS) $(CFLAGS) $(EXTRA_CFLAGS) -MMD -MP -c -o $@ $<

# As one C string.
$(O)/schema.h: source/recording/schema.sql
$(O)/page.h: why/page.html
$(O)/schema.h $(O)/page.h:
	@mkdir -p $(@D)
	sed 's/["\\]/\\&/g; s/.*/"&\\n"/' $^ >$@

$(O)/source/recording/file.o: $(O)/schema.h
$(O)/why/html.o: $(O)/page.h

install: all
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/bin $(addprefix $(O)/,$(programs))

uninstall:
	$(RM) $(addprefix $(DESTDIR)$(PREFIX)/bin/,$(programs))

clean:
	$(RM) $(addprefix $(O)/,$(programs) http/main.[od] schema.h page.h) $(objects) $(objects:.o=.d)

-include $(objects:.o=.d) $(O)/packaging/columns-rst.d $(O)/http/main.d

.PHONY: all install uninstall clean
