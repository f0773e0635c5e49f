/* A ranking in words. */
#ifndef WB_REPORT_SENTENCES_H
#define WB_REPORT_SENTENCES_H

#include "report/outline.h"
#include "report/rivals.h"

/* Fills an answer: which is the fastest where, by how much, and what bears on that. */
void wb_answer_ranking(wb_block *answer, const wb_rivals *rivals);

#endif
