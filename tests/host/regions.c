/* A host's library that uses OpenMP. */

/* Leads a region of three threads, and returns how many took part. */
__attribute__((visibility("default"))) int count_members(void) {
    int members = 0;
#pragma omp parallel num_threads(3) reduction(+ : members)
    members++;
    return members;
}
