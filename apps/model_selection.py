from workbench.lessons.site.pages import lesson_page

lesson_page("model_selection").servable()
