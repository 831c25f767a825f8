#include "prelude.h"
// chained hashing: lists that the host built, into which the kernel links nodes of its own
struct Node { Node *next; int key, value; };
KERNEL k(Node **buckets, Node *pool, const int *keys, int *out) {
  int key = keys[GID], sum = 0;
  Node **link = buckets + GID;
  for (; *link && (*link)->key < key; link = &(*link)->next) sum += (*link)->value;
  Node *fresh = pool + GID;
  fresh->next = *link; fresh->key = key; fresh->value = sum;
  *link = fresh;
  for (Node *p = buckets[GID]; p; p = p->next) sum += p->key;
  out[GID] = sum;
}
