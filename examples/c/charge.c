/* Charges an order once: charge STORE ORDER_NUMBER */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <onceguard/onceguard.h>

static const char* charge(long order) {
  printf("charging order %ld\n", order);
  return "{\"charge\": \"ch_1\"}";
}

static void charge_once(onceguard_store* store, long order) {
  char request[100];
  snprintf(request, sizeof request, "{\"group\": \"billing\", \"key\": \"%ld\"}", order);
  onceguard_answer* claim = onceguard_claim(store, request, strlen(request), NULL, 0);
  if (claim->status == ONCEGUARD_GRANTED) {
    const char* result = charge(order);
    onceguard_answer_free(onceguard_end(store, claim->id, claim->owner, ONCEGUARD_COMPLETE, result,
                                        strlen(result), NULL, 0));
  } else if (claim->status == ONCEGUARD_DONE) {
    printf("already charged: %s\n", claim->result);
  } else {
    printf("not charged now: %s\n", claim->code);
  }
  onceguard_answer_free(claim);
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("usage: charge STORE ORDER_NUMBER\n", stderr);
    return 2;
  }
  onceguard_store* store = NULL;
  onceguard_answer* failure = onceguard_open(argv[1], NULL, &store);
  if (failure != NULL) {
    fprintf(stderr, "%s\n", failure->detail);
    onceguard_answer_free(failure);
    return 1;
  }
  charge_once(store, atol(argv[2]));
  onceguard_close(store);
  return 0;
}
