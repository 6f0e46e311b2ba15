// Two symbols that code for MSVC names and never reads.
int _fltused;
const void *type_info_vtable __asm__("\"??_7type_info@@6B@\"");
