from workbench.lessons.site.pages import lesson_page

lesson_page("time_dependent_cox").servable()
