/* Suggestions for mistyped names, by edit distance. */
#include "util/nearest.h"

#include <ctype.h>
#include <string.h>

#define NEAREST_MAX 100 /* longer words get no suggestion */

void nearest_offer(struct nearest *nearest, const char *name)
{
    size_t columns = strlen(nearest->word), rows = strlen(name), row[NEAREST_MAX + 1];
    size_t allowed = MAX(2, columns / 3), distance;

    if (columns > NEAREST_MAX || MAX(rows, columns) - MIN(rows, columns) > allowed)
        return;
    for (size_t j = 0; j <= columns; j++)
        row[j] = j;
    for (size_t i = 0; i < rows; i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 0; j < columns; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)name[i]) !=
                                          tolower((unsigned char)nearest->word[j]));

            diagonal = row[j + 1];
            row[j + 1] = MIN(replaced, MIN(row[j], diagonal) + 1);
        }
    }
    distance = row[columns];
    if (distance > allowed || distance >= MAX(rows, columns))
        return;
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = name;
        nearest->distance = distance;
    }
}

struct short_text format_hint(const struct nearest *nearest)
{
    return nearest->best ? short_printf(" (did you mean %s?)", nearest->best)
                         : (struct short_text){""};
}
